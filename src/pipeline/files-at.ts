import type { FileSource } from "../config/config.ts";
import type { Repository } from "../workspace/workspace.ts";

export function filesAt(repository: Repository, commit: string): FileSource {
  return { list: () => repository.listFiles(commit), read: (path) => repository.readFile(commit, path) };
}

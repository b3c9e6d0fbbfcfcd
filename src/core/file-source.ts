/** A repository's files, from a commit, a folder or an API. */
export interface FileSource {
  list(): Promise<string[]>;
  read(path: string): Promise<Buffer | undefined>;
  /** Where a listed symlink points. */
  readLink?(path: string): Promise<string | undefined>;
}

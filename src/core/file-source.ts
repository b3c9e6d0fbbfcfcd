/** A repository's files, from a commit, a folder or an API. */
export interface FileSource {
  list(): Promise<string[]>;
  read(path: string): Promise<Buffer | undefined>;
}

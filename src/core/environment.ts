/** Variables by name. The process's own are read once, by the command line, and handed down. */
export type Environment = Readonly<Record<string, string | undefined>>;

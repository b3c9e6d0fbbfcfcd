export const README = { "README.md": "# Shop\n\nWelcom to the shop.\n" };
export const SETTINGS = ".github/orchestrate.yml";
export const pipelineFile = (name: string) => `.github/orchestrate/pipelines/${name}.yml`;
export const profileFile = (name: string) => `.github/orchestrate/agents/${name}`;

export const settings = (text: string) => ({ [SETTINGS]: `${text}\n` });

import { allFindings, type RunRecord } from "../core/run-record.ts";
import { present } from "./format.ts";
import { isIdentical } from "./stage-facts.ts";

/** The blobs of the pictures that comments show. */
export function commentPictures(record: RunRecord): string[] {
  const shots = record.stages.flatMap((stage) => stage.screenshots).flatMap((check) => check.shots);
  const hashes = [
    ...shots
      .filter((shot) => !isIdentical(shot))
      .flatMap((shot) => [shot.before, shot.changed, shot.after, shot.crop?.before, shot.crop?.after]),
    ...allFindings(record).flatMap((finding) => [finding.picture, finding.pictureAfter, finding.film]),
    ...record.stages.flatMap((stage) => stage.criteria).flatMap((result) => [result.picture, result.film]),
  ];
  return [...new Set(present(hashes))];
}

/** The name under which a picture is published. GitHub goes by the extension to tell its type. */
export function pictureFileName({ stages }: RunRecord, hash: string): string {
  const isFilm = stages.some(({ criteria, findings }) => [...criteria, ...findings].some(({ film }) => film === hash));
  return `${hash}.${isFilm ? "gif" : "png"}`;
}

/** The blobs that the run page refers to. The transcripts name further pictures. */
export function recordBlobs(record: RunRecord): { pictures: string[]; transcripts: string[] } {
  const agents = record.stages.flatMap((stage) => stage.agents);
  return {
    pictures: [...new Set([...commentPictures(record), ...present(record.task.images.map((image) => image.blob))])],
    transcripts: [...new Set(present(agents.map((agent) => agent.transcript)))],
  };
}

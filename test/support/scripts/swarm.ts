import { type AgentRequest, idsIn, type Script, submit } from "../model/index.ts";

// Scripts for the agents of the swarm.

export const filesOf = ({ prompt }: AgentRequest) => /^Your files: (.*)$/m.exec(prompt)[1].split(", ");

export const real = (extra = {}) => ({ position: "real", argument: "The charge holds.", ...extra });
export const notReal = ({ file, line, quote }, extra = {}) => ({
  position: "not-real",
  argument: "The task asks for this.",
  citation: { file, line, quote },
  ...extra,
});

/** Takes a position on each finding that it is shown. */
export const advocate =
  (positionOn: (id: string, request: AgentRequest) => object = () => real()): Script =>
  (request) =>
    submit({ positions: idsIn(request.prompt).map((id) => ({ id, ...positionOn(id, request) })) });

/** Gives each file a scanner of its own, and rules on what it is shown. */
export const lead =
  (rulingOn: (id: string, request: AgentRequest) => object = () => ({ verdict: "fixed" })): Script =>
  (request) => {
    const { prompt } = request;
    if (!prompt.includes("Assign scopes")) {
      const rulings = idsIn(prompt).map((id) => ({ id, reason: `Ruling on ${id}.`, ...rulingOn(id, request) }));
      return submit({ summary: "Ruled.", rulings });
    }
    const files = [...prompt.matchAll(/^(\S+) \(\+\d+ -\d+\)$/gm)].map(([, path]) => path).slice(0, 3);
    return submit({ scopes: files.map((path) => ({ lens: "correctness", focus: "The sums", files: [path] })) });
  };

export const scanner =
  (...charges): Script =>
  (request) =>
    submit({ findings: charges.filter(({ file }) => filesOf(request).includes(file)) });

/** A swarm in which both sides agree with every charge. */
export const swarmFinding = (...charges): Record<string, Script> => ({
  "team-lead": lead(),
  scanner: scanner(...charges),
  prosecutor: advocate(),
  defender: advocate(),
});

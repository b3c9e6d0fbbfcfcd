import type { GraphNode } from "./graph.ts";

/** What a node's end means for the others: go on, block its dependants, or start nothing more at all. */
export type Onward = "continue" | "block" | "halt";

export interface GraphRunner<Node> {
  /** How many nodes run at once. */
  limit: number;
  run(node: Node): Promise<Onward>;
  /** `cause` is the node whose outcome began the blocking. */
  blocked(node: Node, cause: string): void;
}

/** Runs each node once its dependencies allow it. If one throws, those under way finish before the error is passed on. */
export async function runGraph<Node extends GraphNode>(
  nodes: readonly Node[],
  runner: GraphRunner<Node>,
): Promise<void> {
  const waiting = new Set(nodes);
  const running = new Set<Promise<void>>();
  /** Ended nodes, each with the cause for blocking its dependants, if there is one. */
  const ended = new Map<string, string | undefined>();
  const errors: unknown[] = [];
  let halted = false;

  const start = (node: Node): void => {
    const work = runner
      .run(node)
      .catch((error: unknown): Onward => {
        errors.push(error);
        return "halt";
      })
      .then((onward) => {
        halted ||= onward === "halt";
        ended.set(node.name, onward === "block" ? node.name : undefined);
        running.delete(work);
      });
    running.add(work);
  };

  for (;;) {
    const next =
      halted || running.size >= runner.limit
        ? undefined
        : [...waiting].find((node) => node.dependsOn.every((name) => ended.has(name)));
    if (!next) {
      if (running.size === 0) break;
      await Promise.race(running);
      continue;
    }
    waiting.delete(next);
    const cause = next.dependsOn.map((name) => ended.get(name)).find(Boolean);
    if (cause) {
      ended.set(next.name, cause);
      runner.blocked(next, cause);
    } else start(next);
  }
  if (errors.length > 0) throw errors[0];
}

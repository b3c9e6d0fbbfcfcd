export interface GraphNode {
  name: string;
  dependsOn: readonly string[];
}

export type GraphProblem =
  | { kind: "duplicate"; name: string }
  | { kind: "unknown"; name: string; dependency: string }
  | { kind: "cycle"; name: string; path: string[] };

/** Why these nodes cannot be run, if they cannot. */
export function graphProblems(nodes: readonly GraphNode[]): GraphProblem[] {
  const problems: GraphProblem[] = [];
  const byName = new Map<string, GraphNode>();
  for (const node of nodes) {
    if (byName.has(node.name)) problems.push({ kind: "duplicate", name: node.name });
    else byName.set(node.name, node);
  }
  const done = new Set<string>();
  const visit = (node: GraphNode, path: string[]): void => {
    if (done.has(node.name)) return;
    const trail = [...path, node.name];
    for (const dependency of node.dependsOn) {
      const next = byName.get(dependency);
      if (!next) problems.push({ kind: "unknown", name: node.name, dependency });
      else if (trail.includes(dependency)) {
        problems.push({
          kind: "cycle",
          name: node.name,
          path: [...trail.slice(trail.indexOf(dependency)), dependency],
        });
      } else visit(next, trail);
    }
    done.add(node.name);
  };
  for (const node of byName.values()) visit(node, []);
  return problems;
}

/** The names of the nodes that nothing depends on. */
export function lastNodes(nodes: readonly GraphNode[]): string[] {
  const needed = new Set(nodes.flatMap(({ dependsOn }) => dependsOn));
  return nodes.map(({ name }) => name).filter((name) => !needed.has(name));
}

description: Let the orchestrator do or delegate the task as it sees fit, then pass the usual gates.
stages:
  - name: orchestrate
    role: orchestrator

  - name: ui-review
    kind: ui-review
    on_partial: continue
    depends_on: [orchestrate]

  - name: tests
    kind: tests
    depends_on: [ui-review]

  - name: qa
    kind: qa
    on_partial: continue
    depends_on: [tests]

  - name: swarm
    kind: swarm
    depends_on: [qa]

description: Plan a task, build it, look at it, test it, use it and argue over it.
stages:
  - name: plan
    kind: plan

  # Only for a bug: a test that fails before anything is changed.
  - name: reproduce
    kind: reproduce
    depends_on: [plan]

  - name: backend
    role: backend
    when: backend
    depends_on: [reproduce]

  - name: frontend
    role: frontend
    when: frontend
    depends_on: [backend]

  - name: implement
    role: implementer
    when: other
    depends_on: [frontend]

  # One stubborn finding here or in qa must not leave the code untested.
  - name: ui-review
    kind: ui-review
    on_partial: continue
    depends_on: [implement]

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

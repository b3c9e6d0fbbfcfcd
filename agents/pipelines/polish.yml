description: Take a pull request that is already written through the review stages and their fix loops.
stages:
  - name: plan
    kind: plan
    prompt: >-
      This change is already written, and nobody will build from your plan. Read it, and submit a plan with the
      criteria that it has to meet and the routes where it shows, and no work for any builder.

  - name: ui-review
    kind: ui-review
    on_partial: continue
    depends_on: [plan]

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

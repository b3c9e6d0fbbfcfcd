description: Merge the base branch in, resolve conflicts and check the result.
stages:
  - name: merge
    kind: merge

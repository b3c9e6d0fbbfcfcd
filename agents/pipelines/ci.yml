description: Find out why the repository's own checks failed, and fix it.
stages:
  - name: ci
    kind: ci

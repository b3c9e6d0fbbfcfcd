description: Find out why the repository's own checks failed, and mend it.
stages:
  - name: ci
    kind: ci

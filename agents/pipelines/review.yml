description: Have the swarm scan a change and argue over what it finds.
stages:
  - name: swarm
    kind: swarm

description: Research a task from two sides at once, then implement and review it.
stages:
  - name: research-code
    role: researcher
    prompt: Find the code that this task concerns, how it works today, and the patterns that a change should follow.

  - name: research-risks
    role: researcher
    prompt: Find what could go wrong with this task. Look at callers, tests, edge cases and what the dependencies offer.

  - name: implement
    role: implementer
    prompt: Carry out the task with the research. If the task is only a question, change nothing and answer it.
    depends_on: [research-code, research-risks]

  - name: review
    role: reviewer
    gate: true
    depends_on: [implement]

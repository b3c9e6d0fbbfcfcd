# The manifest that `orchestrate setup` registers. Editing it does not change an App that already exists.
name: Orchestrate
description: Turns an issue into a built, inspected, tested and debated pull request.

# Anyone who could install the App could spend its operator's model budget.
public: false

# There is no `workflows` permission, so GitHub itself refuses a push that changes .github/workflows.
default_permissions:
  metadata: read # repository details and who may write
  contents: write # fetch, push, side refs, marking a draft ready, resolving threads
  issues: write # comments, reactions, sub-issues
  pull_requests: write # pull requests, reviews, review requests
  checks: write # the verdict and its buttons, and reading failed checks
  statuses: read # failed checks of a CI that reports commit statuses
  actions: read # the log of a failed job
  members: read # requesting a team's review

default_events:
  - issues
  - issue_comment
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - check_run
  - status

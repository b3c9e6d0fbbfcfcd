name: Orchestrate

on:
  issues:
    types: [labeled, unlabeled, closed]
  issue_comment:
    types: [created]
  # For `review.auto`, add opened and ready_for_review. For `review.on_push`, add synchronize.
  pull_request:
    types: [labeled, unlabeled, closed]
  pull_request_review:
    types: [submitted]
  workflow_dispatch:
    inputs:
      task:
        description: What to build
        required: true

permissions: {}

jobs:
  # Reads the event, answers commands and queues a run. It is in no concurrency group, so that `cancel` and `status`
  # never wait behind the run that they are about, and no event is dropped.
  event:
    # Events on a fork's pull request get no secrets and a read-only token. A comment there works.
    if: >-
      (github.event_name != 'issue_comment' || contains(github.event.comment.body, '/orchestrate')) &&
      (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # whether the job that holds a run is still alive
      checks: write # the verdict
      contents: write # the branch, and the state in side refs
      issues: write # comments and reactions
      pull-requests: write # the pull request and its reviews
    outputs:
      thread: ${{ steps.orchestrate.outputs.thread }}
    steps:
      - id: orchestrate
        uses: YOUR_ORGANISATION_/orchestrate@main
        with:
          run: false

  run:
    needs: event
    if: needs.event.outputs.thread
    # An issue and its pull request share a group. GitHub keeps only the newest waiting job of a group, which loses
    # nothing, since a job takes every run that is queued on its thread.
    concurrency:
      group: orchestrate-${{ needs.event.outputs.thread }}
      cancel-in-progress: false
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    permissions:
      actions: read
      checks: write
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: YOUR_ORGANISATION_/orchestrate@main
        with:
          thread: ${{ needs.event.outputs.thread }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

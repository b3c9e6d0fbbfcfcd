name: Orchestrate
description: Turns an issue into a built, inspected, tested and debated pull request.
branding:
  icon: git-pull-request
  color: purple

inputs:
  anthropic-api-key:
    description: The model's key. For Bedrock, Vertex or Foundry, set their variables in the job's `env` instead.
  github-token:
    description: The workflow's token, or an App's installation token.
    default: ${{ github.token }}
  app-id:
    description: With `private-key`, act as this App and not as the workflow.
  private-key:
    description: That App's private key.
  task:
    description: For `schedule` and `workflow_dispatch`, what to build. A dispatch's own `task` input comes first.
  run:
    description: With `false`, answer the event and queue its run, but leave the run to another job.
    default: "true"
  thread:
    description: Skip the event, and take up the runs that another job has queued on this issue or pull request.

outputs:
  thread:
    description: The issue or pull request on which the event left a run queued.
    value: ${{ steps.event.outputs.thread }}
  status:
    description: success, partial, waiting, unchanged, failed or cancelled. Empty if no run ended.
    value: ${{ steps.run.outputs.status || steps.finish.outputs.status }}
  run-id:
    description: The run's id.
    value: ${{ steps.run.outputs.run-id || steps.finish.outputs.run-id }}
  branch:
    description: The run's branch, if it pushed one.
    value: ${{ steps.run.outputs.branch || steps.finish.outputs.branch }}
  pull-request:
    description: The address of the run's pull request.
    value: ${{ steps.run.outputs.pull-request || steps.finish.outputs.pull-request }}
  cost-usd:
    description: What the run has cost, in US dollars.
    value: ${{ steps.run.outputs.cost-usd || steps.finish.outputs.cost-usd }}

# Inputs reach the scripts only as variables, so nothing in them is read as shell code.
runs:
  using: composite
  steps:
    - id: filter
      name: See whether the event can be meant for Orchestrate
      if: inputs.thread == ''
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: node "$GITHUB_ACTION_PATH/scripts/action-filter.mjs"

    - id: build
      name: Build Orchestrate
      if: inputs.thread != '' || steps.filter.outputs.relevant == 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ ! -f dist/cli/main.js ]; then
          npm ci --include=dev --ignore-scripts --no-audit --no-fund
          npm run build
        fi

    - id: event
      name: Handle the event
      if: steps.filter.outputs.relevant == 'true'
      shell: bash
      env:
        APP_ID: ${{ inputs.app-id }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ORCHESTRATE_DATA_DIR: ${{ runner.temp }}/orchestrate
        ORCHESTRATE_TASK: ${{ inputs.task }}
        PRIVATE_KEY: ${{ inputs.private-key }}
      run: exec node "$GITHUB_ACTION_PATH/dist/cli/main.js" action --no-run

    - id: machine
      name: Install the sandbox and the browser
      if: inputs.run != 'false' && (inputs.thread != '' || steps.event.outputs.thread != '')
      shell: bash
      run: |
        # Ubuntu keeps bubblewrap from making user namespaces. A hosted runner is thrown away after the job, but the
        # settings of a self-hosted one are its owner's to change.
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ]; then
          sudo sysctl --ignore -w kernel.apparmor_restrict_unprivileged_userns=0
        fi
        node "$GITHUB_ACTION_PATH/scripts/setup.mjs"
        profile=/etc/apparmor.d/bwrap-userns-restrict
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && sudo test -f "$profile"; then
          sudo apparmor_parser -R "$profile" || echo "The profile was not loaded."
        fi

    - id: run
      name: Run
      if: steps.machine.outcome == 'success'
      shell: bash
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key || env.ANTHROPIC_API_KEY }}
        APP_ID: ${{ inputs.app-id }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ORCHESTRATE_DATA_DIR: ${{ runner.temp }}/orchestrate
        PRIVATE_KEY: ${{ inputs.private-key }}
        THREAD: ${{ inputs.thread || steps.event.outputs.thread }}
      # A cancel signals only the step's first process.
      run: exec node "$GITHUB_ACTION_PATH/dist/cli/main.js" action --thread "$THREAD"

    # A cancelled step is killed after 10 seconds, which may be too few to save the run and say so.
    - id: finish
      name: Publish the end of a run that was cut off
      if: always() && (steps.run.outcome == 'cancelled' || steps.run.outcome == 'failure') && steps.run.outputs.status == ''
      shell: bash
      env:
        APP_ID: ${{ inputs.app-id }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ORCHESTRATE_DATA_DIR: ${{ runner.temp }}/orchestrate
        PRIVATE_KEY: ${{ inputs.private-key }}
        THREAD: ${{ inputs.thread || steps.event.outputs.thread }}
      run: exec node "$GITHUB_ACTION_PATH/dist/cli/main.js" action --thread "$THREAD" --no-run

    # Enterprise Server does not have this version of the artifact service, and the run's result must not depend on it.
    - name: Upload the report
      if: always() && (steps.run.outputs.report != '' || steps.finish.outputs.report != '')
      continue-on-error: true
      uses: actions/upload-artifact@v7
      with:
        name: orchestrate-report-${{ github.run_attempt }}
        path: ${{ steps.run.outputs.report || steps.finish.outputs.report }}

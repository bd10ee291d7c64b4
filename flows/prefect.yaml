# From this folder:
#   prefect work-pool create driftguard --type process
#   DRIFTGUARD_CONFIG=/path/on/the/worker/monitors.toml prefect deploy --name watch
#   prefect worker start --pool driftguard
name: driftguard

# For a worker that cannot see this folder, use a step such as git_clone instead.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

definitions:
  common: &common
    work_pool:
      name: driftguard
    schedules:
      - cron: "*/5 * * * *"
        timezone: UTC
    # A tick that finds a pass under way is dropped: the next pass takes all that is new.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

# Alternatives: deploy one of them. Prefect shows parameters in clear, so they hold no secret.
deployments:
  - <<: *common
    name: watch
    entrypoint: monitors.py:watch
    parameters:
      config: "{{ $DRIFTGUARD_CONFIG }}"

  - <<: *common
    name: watch-and-react
    entrypoint: monitors.py:watch_and_react
    parameters:
      block: line

  - <<: *common
    name: watch-on-dask
    entrypoint: on_dask.py:watch
    parameters:
      config: "{{ $DRIFTGUARD_CONFIG }}"

# Mounts the host half of the API that `dsh web` serves, without its listener or its browser code.
- insert:
    - { id: dtui-bridge, name: ./bridge.mjs }
    - { id: connection, name: '@deepseek-ai/dsh-client-connection' }
    - { id: file-upload, name: '@deepseek-ai/dsh-client-file-upload' }
    - { id: api-remotes, name: '@deepseek-ai/dsh-api-remotes' }
    - { id: workspace, name: '@deepseek-ai/dsh-workspace' }
    - { id: session-controller, name: '@deepseek-ai/dsh-api-session-controller' }
    - { id: job-controller, name: '@deepseek-ai/dsh-api-job-controller' }
    - { id: settings-controller, name: '@deepseek-ai/dsh-api-settings-controller' }
    - { id: plugin-inventory, name: '@deepseek-ai/dsh-host-plugin-inventory' }
    - { id: session-log-download, name: '@deepseek-ai/dsh-session-log-export' }
    - { id: tool-ask-user, name: '@deepseek-ai/dsh-tool-ask-user' }
- id: session-query-sqlite
  config: { path: ':memory:', openAt: first-search }

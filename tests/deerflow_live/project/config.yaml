# DeerFlow on the scripted model: no web tools, and nothing that downloads.
models:
  - name: first
    use: deerflow.models.patched_deepseek:PatchedChatDeepSeek
    model: first
    api_base: $MODEL_URL
    api_key: dummy
    max_retries: 0
    supports_thinking: true
    context_window: 100000
  - name: second
    use: langchain_openai:ChatOpenAI
    model: second
    base_url: $MODEL_URL
    api_key: dummy
    max_retries: 0
    supports_vision: true
tool_groups:
  - name: bash
  - name: file:read
  - name: file:write
tools:
  - { name: bash, group: bash, use: "deerflow.sandbox.tools:bash_tool" }
  - { name: read_file, group: "file:read", use: "deerflow.sandbox.tools:read_file_tool" }
  - { name: write_file, group: "file:write", use: "deerflow.sandbox.tools:write_file_tool" }
sandbox:
  use: deerflow.sandbox.local:LocalSandboxProvider
  allow_host_bash: true
title:
  model_name: first
memory:
  backend_config:
    token_counting: char
    debounce_seconds: 300
database:
  backend: sqlite
  sqlite_dir: .deer-flow/data

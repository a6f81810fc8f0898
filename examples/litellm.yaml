# A LiteLLM proxy with dokima in front of every model. See docs/litellm.md.
model_list:
  - model_name: mock # put your own models here
    litellm_params:
      model: openai/mock
      api_base: os.environ/DOKIMA_URL # never called, and keeps the mock on this machine
      api_key: unused
      mock_response: The model was reached.

guardrails:
  - guardrail_name: dokima
    litellm_params:
      guardrail: dokima_guardrail.Requests # the file dokima_guardrail.py, beside this one
      mode: [pre_call, pre_mcp_call]
      default_on: true # without this, it runs only for callers who ask for it
      api_base: os.environ/DOKIMA_URL
      api_key: os.environ/DOKIMA_API_KEY
  - guardrail_name: dokima-mcp-results
    litellm_params:
      guardrail: dokima_guardrail.McpResults
      mode: post_mcp_call
      default_on: true
      api_base: os.environ/DOKIMA_URL
      api_key: os.environ/DOKIMA_API_KEY

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY

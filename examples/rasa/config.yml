recipe: default.v1
assistant_id: inscope-example
language: en
pipeline: []  # inscope does the NLU
policies:
  - name: RulePolicy

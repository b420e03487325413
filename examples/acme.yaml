# A tenant on the default policy, with two rules of its own.
perimeter:
  domains: [acme.example]
  amounts: minor

upstreams:
  office: { mcp: "http://127.0.0.1:8788/mcp" }

catalogue:
  office.refund_order: { op: write, data_class: financial, reversible: false }

redact:
  - { results: [secret, card] }

policy:
  extends: default
  rules:
    - id: keep-customers
      match: { tool: [office.delete_customer] }
      verdict: deny
      reason: Customers are archived by people, and never deleted by an agent
    - id: big-refunds
      match: { tool: [office.refund_order], amount_over: 50000 }
      verdict: step_up
      approval: { quorum: 2, expires: 30m }

# The tenant that the Python examples run against. Its server is examples/python/office.py.
perimeter: { domains: [acme.example], amounts: minor }
upstreams:
  office: { mcp: "http://127.0.0.1:8788/mcp" }
policy:
  rules:
    - { id: big-refunds, match: { tool: office.refund_order, amount_over: 50000 }, verdict: step_up }

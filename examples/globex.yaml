# A tenant on the strict policy, which holds every message that leaves its perimeter.
perimeter:
  domains: [globex.example]

upstreams:
  office: { mcp: "http://127.0.0.1:8788/mcp" }

policy:
  extends: strict

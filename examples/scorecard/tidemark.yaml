# Eight hours behind UTC all year. The signs of the Etc zones are the reverse of ISO 8601's.
timezone: Etc/GMT+8

params:
  sla_hours: 48

sources:
  live.orders: { time: placed_at }
  live.escalations: { time: opened_at }
  targets: { file: targets.csv }

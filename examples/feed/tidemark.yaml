params:
  live_from: 2024-03-01

sources:
  orders: { file: data/*.csv, time: ordered_at }

params:
  churn_days: 30

sources:
  orders: { file: data/*.csv, time: ordered_at }

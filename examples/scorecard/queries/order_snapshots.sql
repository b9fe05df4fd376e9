/*---
strategy: snapshot
every: month
label: previous
start: 2024-01-01
depends_on: [simulate]
checks: { unique: [order_id], min_rows: 1 }
---*/
-- The month's orders, as they stood when it ended.
select order_id, placed_at, status, shipped_at
from live.orders@

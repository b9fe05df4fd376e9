/*---
strategy: snapshot
every: month
label: previous
start: 2024-01-01
depends_on: [simulate]
---*/
select order_id, opened_at, status
from live.escalations@

/*---
strategy: window
period_column: day
lookback: 0
loaded_at: loaded_at
---*/
-- No GROUP BY, so a day that loses its orders still has a row to tell the reader so.
select count(*) as orders, coalesce(sum(amount), 0) as revenue
from orders@

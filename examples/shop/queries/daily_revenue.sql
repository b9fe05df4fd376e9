/*---
strategy: window
every: day
period_column: day
checks: { not_null: [revenue] }
---*/
-- `orders@` is one day's orders. A late order makes tidemark redo its day, however old.
select count(*) as orders, coalesce(sum(amount), 0) as revenue
from orders@
where status = 'paid'

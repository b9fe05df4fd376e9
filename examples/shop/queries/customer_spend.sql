/*---
strategy: accumulate
key: customer_id
combine: { spend: sum, last_order: max }
---*/
-- One day's figures. tidemark combines them with the totals so far.
select customer_id, sum(amount) as spend, max(ordered_at) as last_order
from orders@
where status = 'paid'
group by customer_id

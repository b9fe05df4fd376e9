/*---
strategy: view
---*/
select day, orders, revenue, loaded_at
from daily_sales
where day >= @live_from

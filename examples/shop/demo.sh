#!/bin/sh
# Builds the shop in a scratch folder, lets a late order arrive, and shows the repair.
# Usage: demo.sh [PATH_TO_TIDEMARK]
set -eu

program=${1:-tidemark}
example=$(dirname "$0")
scratch=${TMPDIR:-/tmp}/tidemark-demo.$$
mkdir -m 700 "$scratch"
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM
cp -R "$example/tidemark.yaml" "$example/generate.sh" "$example/queries" "$scratch"

say() { printf '\n== %s\n' "$*"; }
quietly() { "$program" -C "$scratch" --now "$now" "$@"; }
show() {
  printf '$ tidemark %s\n' "$*"
  quietly "$@"
}

# The demo's view of the stored tables. It has a project of its own, so that `run` leaves it out.
mkdir -p "$scratch/look/queries"
echo 'connections: { default: "duckdb:../warehouse.duckdb" }' >"$scratch/look/tidemark.yaml"
cat >"$scratch/look/queries/figures.sql" <<'SQL'
select
  (select revenue from daily_revenue where day = '2024-03-12') as "revenue on 12 March",
  (select spend from customer_spend where customer_id = 22) as "customer 22's spend",
  (select string_agg(customer_id, ', ' order by customer_id) from churn_list) as "churn list"
SQL
figures() { "$program" -C "$scratch/look" --now "$now" preview figures; }

now='2024-04-01 06:00'
say "It is 1 April. A shop has three months of orders, and four queries. The first run catches up."
sh "$scratch/generate.sh"
show run
echo
figures

now='2024-04-01 07:00'
say "An order of 500 from customer 22 turns up, 20 days late: it was placed on 12 March."
cat >"$scratch/data/late.csv" <<'CSV'
order_id,ordered_at,customer_id,amount,status
9001,2024-03-12 14:30:00,22,500,paid
CSV
show plan

say "The next run redoes that day alone. The monitoring log is append-only, so it just reports it."
show run
echo
figures

say "The repair is on record, with how late the data was."
show status

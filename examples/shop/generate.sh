#!/bin/sh
# Writes data/orders.csv: eight made-up orders a day for January to March 2024, always the same.
set -eu
cd "$(dirname "$0")"
mkdir -p data

id=0
{
  echo order_id,ordered_at,customer_id,amount,status
  for month in 1:31 2:29 3:31; do
    day=1
    while [ "$day" -le "${month#*:}" ]; do
      for hour in 8 10 11 13 15 17 19 22; do
        id=$((id + 1))
        # Of 23 customers, the last three order nothing after early February.
        customers=$((id <= 300 ? 23 : 20))
        status=paid
        [ $((id % 19)) -ne 0 ] || status=declined
        printf '%d,2024-%02d-%02d %02d:00:00,%d,%d,%s\n' "$id" "${month%:*}" "$day" "$hour" \
          $((1 + id * 7 % customers)) $((10 + id * 37 % 90)) "$status"
      done
      day=$((day + 1))
    done
  done
} >data/orders.csv

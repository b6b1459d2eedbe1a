#!/bin/sh
# Sends the gauge's readings to the harbour office. Questions go to gauge@harbour-office.org.
set -eu

for file in readings/*.csv; do
	curl --fail --upload-file "$file" "$OFFICE_URL/readings/"
	mv "$file" sent/
done

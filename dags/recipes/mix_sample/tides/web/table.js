// Fills the table of today's tides.
export function fillTable(table, turns) {
  for (const { time, metres } of turns) {
    const row = table.insertRow();
    row.insertCell().textContent = time;
    row.insertCell().textContent = `${metres.toFixed(1)} m`;
  }
}

import { DecodeError, isRecord } from "kubewire/runtime";
import type { StoredObject } from "../../core/objects/object-types.js";
import { json } from "../transport/request.js";
import type { Table, TableColumn, TableReader, TableRow } from "./handle-types.js";
import { listAll } from "./list.js";
import type { Target } from "./target.js";

/** A table with its rows under `items`, so that it is paged as a list is. */
type TablePage = Omit<Table, "rows"> & { items: TableRow[] };

/** An aggregated API may have nothing but lists. */
const acceptList = `${json};as=Table;g=meta.k8s.io;v=v1,${json}`;

/** The columns of `defaultTableConvertor` in apiserver's pkg/registry/rest/table.go. */
const plainColumns = (): TableColumn[] => [
  { name: "Name", type: "string", format: "name", description: "", priority: 0 },
  { name: "Created At", type: "date", format: "", description: "", priority: 0 },
];

function plainRow({ metadata }: StoredObject): TableRow {
  return { cells: [metadata.name, metadata.creationTimestamp ?? null], object: { metadata } };
}

function pageOf(value: unknown): TablePage {
  if (!isRecord(value) || !("rows" in value || "items" in value)) throw new DecodeError("expected a table or a list");
  const { metadata = {}, columnDefinitions, rows, items } = value as Partial<Table> & { items?: StoredObject[] };
  return "rows" in value
    ? { metadata, columnDefinitions: columnDefinitions ?? [], items: rows ?? [] }
    : { metadata, columnDefinitions: plainColumns(), items: (items ?? []).map(plainRow) };
}

export const tableVerb = (target: Target): TableReader => ({
  async table(options = {}) {
    const view = { ...target.view, list: { adopt: pageOf }, acceptList };
    const { items, ...rest } = (await listAll({ ...target, view }, options)) as unknown as TablePage;
    return { ...rest, rows: items };
  },
});

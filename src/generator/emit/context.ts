import type { Resolve } from "../model/queries.js";
import type { Module } from "../model/types.js";
import type { Imports } from "./imports.js";

/** What the printers of one module's file share. */
export interface Context {
  module: Module;
  imports: Imports;
  resolve: Resolve;
}

/** Where a module's protobuf codecs go. */
export const wirePath = (modulePath: string): string => `${modulePath}.wire`;

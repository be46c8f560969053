/** How deep messages, objects and arrays may nest. The largest public CRD schemas reach about 60. */
export const maxDepth = 500;

export const tooDeep: string = "nested deeper than 500 levels";

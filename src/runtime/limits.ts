/** How deep messages, objects and arrays may nest. A level of a CRD's schema takes two. */
export const maxDepth = 500;

export const tooDeep: string = "nested deeper than 500 levels";

/** The permissions and the sticky bit. A copy never keeps the set-user-ID and set-group-ID bits. */
export const keptModeBits = 0o1777;

/** Gemini CLI adds this parameter to each tool, to order parallel calls, and leaves it among the call's arguments. */
export const ORDERING_PARAMETER = "wait_for_previous";

/* A library that is only its list of dependencies. */
const char bundle[] = "bundle";

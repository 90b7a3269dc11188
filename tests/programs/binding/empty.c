/* For a program or a library that is nothing but what it is linked with. */
int nothing;

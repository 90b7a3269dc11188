#include "shim/blas/blas.h"

#include <stdio.h>
#include <string.h>

bool parameter_next(struct parameter *parameter)
{
    const size_t length = strcspn(parameter->rest, " ");
    const bool has_brackets = *parameter->rest == '[' || *parameter->rest == '{';
    parameter->bracket = (char)(has_brackets ? *parameter->rest : '\0');
    const char *place = parameter->place = parameter->rest + has_brackets;
    const size_t name_length = strcspn(place, " =(]}");
    parameter->follows_n |= strcmp(parameter->name, "N") == 0;
    (void)snprintf(parameter->name, sizeof parameter->name, "%.*s", (int)name_length, place);
    parameter->value = place[name_length] == '=' ? place + name_length + 1 : NULL;
    parameter->rest += length + (parameter->rest[length] == ' ');
    parameter->is_matrix = place[name_length] == '(' || strncmp(parameter->rest, "LD", 2) == 0;
    return length > 0;
}

bool parameter_is_in(const struct parameter *parameter, const struct element *element)
{
    return parameter->bracket != (element->is_complex ? '{' : '[');
}

bool parameter_is(const struct parameter *parameter, const char *name)
{
    return strcmp(parameter->name, name) == 0;
}

bool parameter_starts_with(const struct parameter *parameter, const char *start)
{
    return strncmp(parameter->name, start, strlen(start)) == 0;
}

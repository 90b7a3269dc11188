#include "shim/loader/loader.h"
#include "tests/unit/seeded.h"

static void a_library_packs_as_its_vendor_or_its_back_end(void **state)
{
    (void)state;
    const struct blas_packing none = {0}, by_columns = {384, .bytes_per_thread = 128 * MIB},
                              by_panels = {256, .length_per_thread = 4080};
    const struct {
        struct blas_identity blas;
        struct blas_packing packing;
    } cases[] = {
        {{"OpenBLAS", .architecture = "Haswell"}, by_columns},
        {{"BLIS", .architecture = "zen3"}, by_panels},
        {{"MKL", .architecture = ""}, none},
        {{"generic", .architecture = ""}, none},
        {{"libgfortran", .architecture = ""}, none},
        {{"FlexiBLAS", .architecture = "AOCL_mt"}, by_panels},
        {{"FlexiBLAS", .architecture = "BLIS-OPENMP"}, by_panels},
        {{"FlexiBLAS", .architecture = "NETLIB"}, none},
        {{"FlexiBLAS", .architecture = "IMKL"}, by_columns},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct blas_packing packing = blas_packing_of(&cases[i].blas);
        assert_memory_equal(&packing, &cases[i].packing, sizeof packing);
    }
}

static void libraries_are_advised_with_the_best_first(void **state)
{
    (void)state;
    assert_string_equal(blas_advised_library(1), "libopenblas.so.0");
    assert_string_equal(blas_advised_library(2), "libflexiblas.so.3");
    assert_string_equal(blas_advised_library(3), "libmkl_rt.so");
    assert_string_equal(blas_advised_library(4), "liblapack.so.3");
    assert_null(blas_advised_library(5));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_packs_as_its_vendor_or_its_back_end),
        cmocka_unit_test(libraries_are_advised_with_the_best_first),
    };
    return cmocka_run_group_tests_name("blas_vendors", tests, NULL, NULL);
}

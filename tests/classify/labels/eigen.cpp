#include <Eigen/Core>
#include <atlaslab.h>
#define MARKED(name, code)                                                                         \
    KernelStart(name), [&]() __attribute__((noinline)) { code; }(), KernelStop(name)

int main(int argc, char **) {
    Eigen::MatrixXd a(64 * argc, 64), b = Eigen::MatrixXd::Ones(64, 64 * argc), c = b;
    double total;
    MARKED("RandInit", a.setRandom());
    MARKED("MatrixMultiply", c.noalias() = a * b);
    MARKED("Transpose", b = c.transpose());
    MARKED("ZIP", c = a + 2 * b);
    MARKED("Reduction", total = c.sum());
    return total == 1;
}

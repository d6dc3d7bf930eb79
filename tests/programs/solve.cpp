// Solves a positive definite system with Debian's Eigen.
#include <Eigen/Cholesky>
#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
    int n = argc > 1 ? std::atoi(argv[1]) : 200;
    Eigen::MatrixXd a = Eigen::MatrixXd::Random(n, n);
    Eigen::MatrixXd normal = a * a.transpose() + n * Eigen::MatrixXd::Identity(n, n);
    Eigen::VectorXd x = normal.llt().solve(Eigen::VectorXd::Ones(n));
    std::printf("%.6f\n", x.sum());
}

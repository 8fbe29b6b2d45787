// Other libraries' types as views, and back: the addresses prove that nothing is copied.
#include <gtest/gtest.h>
#include <plait/view.h>

#include <Eigen/Core>
#include <version>
#ifdef __cpp_lib_mdspan
#include <mdspan>
#endif
#ifdef PLAIT_TEST_OPENCV
#include <opencv2/core.hpp>
#endif

namespace plait {
namespace {

TEST(Eigen, BecomesAView) {
  Eigen::MatrixXf matrix(4, 5);
  EXPECT_EQ(AnyView(matrix).as<float>()->at(3, 2), &matrix(3, 2));
  EXPECT_EQ(AnyView(matrix).as<Eigen::MatrixXf>(), &matrix);
  EXPECT_FALSE(AnyView(std::as_const(matrix)).is_writable());
  EXPECT_EQ(AnyView(matrix.block(1, 2, 2, 3)).as<float>()->at(1, 2), &matrix(2, 4));
  EXPECT_EQ(AnyView(matrix.transpose()).as<float>()->at(4, 1), &matrix(1, 4));
  EXPECT_EQ(AnyView(matrix.row(2)).as<float>()->at(3), &matrix(2, 3));
  EXPECT_EQ(AnyView(matrix.col(2)).as<float>()->at(3), &matrix(3, 2));
  Eigen::Array<int, 2, 3, Eigen::RowMajor> small;
  EXPECT_EQ(AnyView(small).as<int>()->at(1, 1), &small(1, 1));
  static_assert(!Viewable<decltype(matrix + matrix)>);
}

TEST(Eigen, MapsAViewWhoseStridesItCanTake) {
  using namespace Eigen;
  using Strided = Map<MatrixXf, 0, Stride<Dynamic, Dynamic>>;
  using Rows = Matrix<float, Dynamic, Dynamic, RowMajor>;
  float cells[4][6];
  const View<float> view(&cells[0][0], {4, 6});
  EXPECT_EQ(&(*AnyView(view.slice(1, 1, 6, 2)).to<Strided>())(3, 2), &cells[3][5]);
  EXPECT_EQ(&(*AnyView(view.flip(0)).to<Strided>())(0, 2), &cells[3][2]);
  EXPECT_EQ(&(*AnyView(view).to<Map<Rows>>())(3, 2), &cells[3][2]);
  EXPECT_EQ(&(*AnyView(view.swapaxes(0, 1)).to<Map<MatrixXf>>())(5, 2), &cells[2][5]);
  EXPECT_EQ(&(*AnyView(view.slice(1, 0, 2)).to<Map<Rows, 0, OuterStride<>>>())(3, 1), &cells[3][1]);
  EXPECT_EQ(&(*AnyView(view.select(1, 2)).to<Map<VectorXf, 0, InnerStride<>>>())(3), &cells[3][2]);
  EXPECT_EQ(&(*AnyView(view[1]).to<Map<RowVectorXf>>())(3), &cells[1][3]);
  EXPECT_FALSE(AnyView(View(&cells[0][0], {4, 6}, {0, 1})).to<Strided>());
  EXPECT_FALSE(AnyView(view).to<Map<MatrixXf>>());
  EXPECT_FALSE(AnyView(view).to<Map<Matrix3f>>());
  EXPECT_FALSE(AnyView(view).to<Map<MatrixXd>>());
  EXPECT_FALSE(AnyView(view).read_only().to<Map<Rows>>());
  EXPECT_TRUE(AnyView(view).read_only().to<Map<const Rows>>());
}

#ifdef __cpp_lib_mdspan
TEST(Mdspan, CrossesBothWays) {
  using Sizes = std::dextents<size_t, 2>;
  float cells[4][6];
  const std::mdspan<float, Sizes> whole(&cells[0][0], 4, 6);
  const View<float> view = *AnyView(whole).as<float>();
  EXPECT_EQ(view.at(3, 2), &cells[3][2]);
  EXPECT_EQ(AnyView(view).to<std::remove_const_t<decltype(whole)>>()->data_handle(), &cells[0][0]);
  const View<float> columns = view.slice(1, 1, 6, 2);
  using Strided = std::mdspan<const float, Sizes, std::layout_stride>;
  EXPECT_EQ((&(*AnyView(columns).to<Strided>())[3, 2]), &cells[3][5]);
  EXPECT_FALSE((AnyView(columns).to<std::mdspan<float, Sizes>>()));
  EXPECT_FALSE(AnyView(view.flip(0)).to<Strided>());
  EXPECT_FALSE((AnyView(view).to<std::mdspan<float, std::extents<int, 4, 5>>>()));
}
#endif

#ifdef PLAIT_TEST_OPENCV
TEST(OpenCV, CrossesBothWays) {
  cv::Mat picture(10, 12, CV_8UC3);
  cv::Mat part = picture(cv::Rect(2, 1, 5, 4));
  const View<std::uint8_t> view = *AnyView(part).as<std::uint8_t>();
  EXPECT_EQ(view.shape(), Extents(4, 5, 3));
  EXPECT_EQ(view.at(3, 4, 2), &picture.at<cv::Vec3b>(4, 6)[2]);
  EXPECT_EQ(AnyView(part).as<cv::Mat>(), &part);
  EXPECT_FALSE(AnyView(std::as_const(part)).is_writable());

  const cv::Mat back = *AnyView(view).to<cv::Mat>();
  EXPECT_EQ(back.type(), CV_8UC3);
  EXPECT_EQ(&back.at<cv::Vec3b>(3, 4), &picture.at<cv::Vec3b>(4, 6));
  EXPECT_FALSE(AnyView(view.flip(0)).to<cv::Mat>());
  EXPECT_FALSE(AnyView(view.flip(2)).to<cv::Mat>());
  EXPECT_FALSE(AnyView(view.slice(1, 0, 5, 2)).to<cv::Mat>());
  EXPECT_FALSE(AnyView(view.select(2, 0)).to<cv::Mat>());
  EXPECT_FALSE(AnyView(view).read_only().to<cv::Mat>());
}

TEST(OpenCV, TakesOtherRanksAndTypes) {
  float cells[2][3][4][5];
  const View<float> view(&cells[0][0][0][0], {2, 3, 4, 5});
  cv::Mat blob = *AnyView(view).to<cv::Mat>();
  EXPECT_EQ(&blob.at<float>(cv::Vec4i(1, 2, 3, 4)), &cells[1][2][3][4]);
  EXPECT_EQ(AnyView(blob).shape(), view.shape());
  EXPECT_EQ(&AnyView(view[1][2]).to<cv::Mat>()->at<float>(3, 1), &cells[1][2][3][1]);
  EXPECT_EQ(&AnyView(view[1][2].select(1, 2)).to<cv::Mat>()->at<float>(3), &cells[1][2][3][2]);
  EXPECT_EQ(AnyView(cv::Mat()).shape().product(), 0);
  EXPECT_EQ(AnyView(cv::Mat_<double>(2, 3)).dtype(), float64);
}
#endif

}  // namespace
}  // namespace plait

language: zh
